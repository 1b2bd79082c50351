date: '2027-01-04'
seconds: 20
parameters: profile = full
