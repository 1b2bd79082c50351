date: '2027-01-04'
seconds: 2
parameters: profile = full
