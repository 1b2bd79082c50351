date: '2027-01-04'
seconds: 3
parameters: profile = full
