date: '2027-01-04'
seconds: 5
parameters: profile = full
